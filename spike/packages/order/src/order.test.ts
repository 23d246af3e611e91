import { expect, test } from 'vitest'
import { receipt } from './order'

test('adds up the prices', () => {
  expect(receipt([40, 30]).due).toBe(70)
})

test('takes the discount off once', () => {
  expect(receipt([40, 30], 5).due).toBe(65)
})
