import { type Country, vatIn } from '../../rates/src/rates'

export interface Item {
  name: string
  price: number
  count: number
}

export function price(net: number, country: Country): number {
  const vat = vatIn(country)
  const gross = net * (1 + vat)
  return Math.round(gross)
}

export function total(items: Item[], country: Country): number {
  let sum = 0
  for (const item of items) {
    sum += price(item.price * item.count, country)
  }
  return sum
}
