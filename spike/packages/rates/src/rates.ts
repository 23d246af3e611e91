export type Country = 'NO' | 'DE'

const vatRates: Record<Country, number> = { NO: 0.25, DE: 0.19 }

export function vatIn(country: Country): number {
  const rate = vatRates[country]
  return rate
}
