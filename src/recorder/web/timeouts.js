// `probe/timeouts.js` where a timer is only a number, and cannot be made to wait longer.

export function makeVitestTimersFair() {}
