"""Runs Stanchion's benchmarks. docs/performance.md says what each one measures."""

import argparse
import signal
import sys

from benchmarks import outage, peers, wide
from benchmarks.harness.processes import forget_settings

#: The measurements of each table in docs/performance.md and docs/outages.md.
TABLES = {"peers": list(peers.WORKLOADS), "outage": ["outage"]} | {
    name: [measurement.name for measurement in measurements] for name, measurements in wide.TABLES.items()
}


def measurements_of(name: str) -> list[str]:
    if name == "wide":
        return [each for table in wide.TABLES for each in TABLES[table]]
    if name not in TABLES and not any(name in names for names in TABLES.values()):
        raise argparse.ArgumentTypeError(f"there is no suite, table or measurement '{name}'; see --help")
    return TABLES.get(name, [name])


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return int(text)


def main() -> int:
    listing = "\n".join(f"  {table:<11} {' '.join(names)}" for table, names in TABLES.items())
    parser = argparse.ArgumentParser(
        "scripts/bench",
        description=__doc__,
        epilog=f"tables and their measurements (the suite `wide` is every table but `peers` and `outage`):\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "names",
        nargs="*",
        type=measurements_of,
        metavar="NAME",
        help="suites, tables or measurements (default: all)",
    )
    parser.add_argument("--rounds", type=count, metavar="N", help="default: 3, and 1 for long measurements")
    parser.add_argument("--write", action="store_true", help="put the tables that ran in the docs")
    options = parser.parse_args()
    if sys.platform != "linux":
        parser.error("the benchmarks need Linux, as they read /proc")

    asked = {name for names in options.names or TABLES.values() for name in names}
    chosen = {
        table: picked for table, names in TABLES.items() if (picked := [n for n in names if n in asked])
    }
    for table, names in chosen.items():
        if options.write and names != TABLES[table]:
            parser.error(f"--write replaces whole tables; run `{table}` rather than a part of it")

    forget_settings()
    signal.signal(
        signal.SIGTERM, signal.default_int_handler
    )  # so that the servers are stopped on the way out
    if names := chosen.pop("peers", []):
        peers.run(names, options.rounds, options.write)
    if chosen.pop("outage", []):
        outage.run(options.rounds, options.write)
    completed = [wide.run(table, names, options.rounds, options.write) for table, names in chosen.items()]
    return 0 if all(completed) else 1


if __name__ == "__main__":
    sys.exit(main())
