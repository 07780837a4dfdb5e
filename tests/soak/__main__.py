import argparse

from . import cycles, memory

parser = argparse.ArgumentParser(prog="scripts/soak", description="Shows that a target survives clrprobe.")
parser.add_argument("--cycles", type=int, default=1000, help="of attaching and detaching (default: 1000)")
parser.add_argument("--seed", type=int, default=1, help="for the commands and the moments (default: 1)")
parser.add_argument("--minutes", type=float, default=20, help="of watching clrprobe's memory (default: 20)")
arguments = parser.parse_args()

if arguments.cycles:
    cycles.run(arguments.cycles, arguments.seed)
if arguments.minutes:
    memory.run(arguments.minutes)
