// Prints the CPU time of a function, and the pid.
function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function main() {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < 400000) fibonacci(25);
  console.log(process.cpuUsage(start).user * 1000, process.pid);
}

main();
