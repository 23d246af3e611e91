// What rewritten code calls. `instrument/emit.rs` writes those calls.

/**
 * This function's text is evaluated in each context that runs tests, so it uses nothing around it. A stack that
 * overflows must throw that context's own `RangeError`, and no other error of the runtime may reach a test.
 * @param {typeof import('./frames.js') & { broke(error: unknown): void, restoreError(error: unknown): void, wants: typeof import('./stops.js').wants }} frames
 */
export function entryPoint({ broke, calls, cameBack, caught, define, enter, evaluated, goOn, leave, lend, restoreError, returning, step, suspend, throwing, wants }) {
  const OwnRangeError = RangeError
  const OVERFLOW = 'Maximum call stack size exceeded'
  const FIREFOX_OVERFLOW = 'too much recursion'

  /** The test's stack has overflowed, a few calls early. @param {any} error */
  function fail(error) {
    if (error.message === OVERFLOW) throw new OwnRangeError(OVERFLOW)
    if (error.message === FIREFOX_OVERFLOW) throw new /** @type {any} */ (globalThis).InternalError(FIREFOX_OVERFLOW)
    broke(error)
  }

  /** A stack overflow here must not replace `thrown`. @param {unknown} thrown */
  function restoreQuietly(thrown) {
    try {
      restoreError(thrown)
    } catch (/** @type {any} */ error) {
      if (error.message !== OVERFLOW && error.message !== FIREFOX_OVERFLOW) broke(error)
    }
  }

  /** The names are short, since a script holds thousands of these calls. */
  class Handle {
    #frame

    /** @param {any} frame */
    constructor(frame) {
      this.#frame = frame
    }

    /** A statement starts. @param {number} site @param {unknown[]} values */
    s(site, ...values) {
      try {
        step(this.#frame, site, values)
      } catch (error) {
        fail(error)
      }
      return this
    }

    /** These functions or classes now exist. @param {number} site @param {unknown[]} values */
    t(site, ...values) {
      try {
        define(this.#frame, site, values)
      } catch (error) {
        fail(error)
      }
    }

    /** An expression has a value. @param {number} site @param {unknown} value */
    v(site, value) {
      const frame = this.#frame
      // A value of a counted step is not recorded. V8 cannot inline a call into the runtime's context, so this avoids one.
      if (frame?.isCounted && calls.top === frame && !frame.isDelegating && frame.lent === undefined) {
        const { takes } = frame.layout.sites[site]
        if (takes.length > 0) frame.handedOver[takes[0]] = value
        frame.callPath = calls.unknownPath
        return value
      }
      try {
        evaluated(frame, site, value)
      } catch (error) {
        fail(error)
      }
      return value
    }

    /** A declared variable has a value. @param {number} site @param {unknown} value */
    d(site, value) {
      this.v(site, value)
      return this
    }

    /** `x++` or `x--` has run. @param {number} site @param {number} by @param {any} old */
    u(site, by, old) {
      this.v(site, old + (typeof old === 'number' ? by : by > 0 ? 1n : -1n))
      return old
    }

    /** @param {number} site @param {unknown} value @param {unknown[]} values */
    r(site, value, ...values) {
      try {
        returning(this.#frame, site, value, values)
      } catch (error) {
        fail(error)
      }
      return value
    }

    /** It pauses, at an `await` or a `yield`. @param {number} site @param {unknown} value */
    p(site, value) {
      try {
        suspend(this.#frame, site)
      } catch (error) {
        fail(error)
      }
      return value
    }

    /** A `yield*` starts. */
    y() {
      this.b()
      if (this.#frame) this.#frame.isDelegating = true
    }

    /** A pass of `for await` starts. */
    a() {
      this.#quietly(cameBack)
    }

    /** It is back on top, in a `finally`. */
    b() {
      this.#quietly(goOn)
    }

    /** A `try` block has thrown. @param {unknown} thrown */
    c(thrown) {
      restoreQuietly(thrown)
      return this.#quietly(caught, thrown)
    }

    /** The function throws. @param {unknown} thrown */
    x(thrown) {
      restoreQuietly(thrown)
      return this.#quietly(throwing, thrown)
    }

    /** The function is left. */
    l() {
      this.#quietly(leave)
    }

    /** @param {number} holder */
    lend(holder) {
      try {
        return lend(this.#frame, holder)
      } catch (error) {
        return fail(error)
      }
    }

    /** An overflow here must not take the place of what the test threw. @param {Function} tell @param {unknown} [value] */
    #quietly(tell, value) {
      try {
        tell(this.#frame, value)
      } catch (/** @type {any} */ error) {
        if (error.message !== OVERFLOW && error.message !== FIREFOX_OVERFLOW) broke(error)
      }
      return value
    }
  }

  return {
    restoreError: restoreQuietly,

    /** @param {number} id @param {any} outer @param {unknown[]} values */
    enter(id, outer, ...values) {
      try {
        return new Handle(enter(id, outer, values))
      } catch (error) {
        return new Handle(fail(error))
      }
    },

    /** @param {number} id @param {number} site @param {(() => unknown)[]} conditions */
    wants(id, site, ...conditions) {
      try {
        return wants(id, site, conditions)
      } catch (error) {
        return fail(error)
      }
    },
  }
}
