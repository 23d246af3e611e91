import { expect, test } from 'vitest'
import { vatIn } from './rates'

test('knows each country', () => {
  expect([vatIn('NO'), vatIn('DE')]).toEqual([0.25, 0.19])
})
