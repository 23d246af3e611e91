import { describe, expect, test } from 'vitest'
import { price, total } from './cart'

describe('cart', () => {
  test('adds tax', () => {
    expect(price(100, 'NO')).toBe(125)
  })

  test('sums its items', () => {
    const items = [
      { name: 'tea', price: 40, count: 2 },
      { name: 'pot', price: 300, count: 1 },
      { name: 'cup', price: 55, count: 4 },
    ]
    expect(total(items, 'DE')).toBe(714)
  })
})
