export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
