kind: Test.Capture
metadata: { name: tax is added once }
test: ../src/cart.test.ts
stops:
  - at: ../src/cart.ts:/return Math.round/
    watch: [net * vat]
    expect:
      hits: 4
      first: { net: 100, country: NO, gross: 125, net * vat: 25 }
      last: { net: 220, vat: 0.19 }
---
kind: Test.Capture
metadata: { name: a stop binds in a sibling package }
test: ../src/cart.test.ts
testName: sums its items
stops:
  - at: ../../rates/src/rates.ts#vatIn
    expect: { hits: 3, every: { country: DE } }
  - at: ../src/cart.ts:/sum += price/
    if: item.count > 1
    expect:
      hits: 2
      last: { sum: 452, item: { name: cup, count: 4 } }
