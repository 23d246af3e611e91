// This file has a bug on purpose. `scripts/demo` and docs/guide.md find it.

export function amountDue(prices: number[], discount: number): number {
  let sum = 0
  for (const price of prices) {
    sum += price
    sum -= discount
  }
  return sum
}

export function receipt(prices: number[], discount = 0) {
  const due = amountDue(prices, discount)
  return { items: prices.length, due }
}
