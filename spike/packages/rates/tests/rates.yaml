kind: Test.Capture
metadata: { name: each country has its rate }
test: ../src/rates.test.ts
stops:
  - at: ../src/rates.ts:7
    expect:
      hits: 2
      first: { country: NO, rate: 0.25 }
      last: { country: DE, rate: 0.19 }
      every: { vatRates: { NO: 0.25, DE: 0.19 } }
