"""Writes the tables and the plot of docs/benchmarks.md: `python -m bench.tables`."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean, median, median_low

import matplotlib.pyplot as plt

from bench.cases import WITH_PEERS, WRONG_OUTPUT
from bench.peers.source import count_tokens
from bench.running import KERNELS, RESULTS, Figures

DOCS = Path(__file__).parents[1] / "docs"
PEERS = {"cvise": "C-Vise", "creduce": "C-Reduce", "shrinkray": "Shrink Ray"}


def _read(name: str) -> Figures:
    return json.loads((RESULTS / name).read_text())


def _peers(case: str, script: str) -> Iterator[tuple[str, Figures]]:
    for peer, name in PEERS.items():
        if (RESULTS / (file := f"peers/{case}.{script}.{peer}.json")).exists():
            yield name, _read(file)


def _minimal(case: str) -> int:
    return count_tokens((KERNELS / case / "minimal.cl").read_text())


def _table(head: str, rows: Iterable[Iterable[object]]) -> str:
    def line(cells: Iterable[object]) -> str:
        return f"| {' | '.join(f'{c:,}' if isinstance(c, int) else str(c) for c in cells)} |\n"

    columns = head.split("|")
    return line(columns) + line(["---"] * len(columns)) + "".join(map(line, rows))


def _share(rows: Iterable[Figures]) -> str:
    tried, invalid = map(
        sum, zip(*((r["informed_candidates"], r["informed_invalid"]) for r in rows), strict=True)
    )
    return f"{1 - invalid / tried:.1%} of {tried:,}"


def own() -> str:
    ours = _read("cases.json")
    rows = (
        (
            f"`{case}`",
            r["tokens_before"],
            r["tokens"],
            _minimal(case),
            r["driver_runs"],
            _share([r]),
            round(r["seconds"]),
            r["cores"],
            r["peak_mb"],
        )
        for case in WITH_PEERS
        for r in [ours[case]]
    )
    return _table(
        "Case|Tokens|Result|`minimal.cl`|Driver runs|Valid candidates|Seconds|Cores|MB", rows
    )


def speed() -> str:
    def middle(runs: list[Figures], field: str) -> object:
        return median_low(run[field] for run in runs) if field in runs[0] else ""

    ours, fields = _read("speed.json"), ("seconds", "tokens_after", "driver_runs")
    rows = [
        (
            f"`{name}`" if "," not in name else name,
            len(row["ours"]),
            *(middle(row[who], field) for field in fields for who in ("other", "ours")),
            f"{row['ratio']:.2f}",
        )
        for name, row in ours.items()
    ]
    mean = geometric_mean(ours[case]["ratio"] for case in (*WITH_PEERS, *WRONG_OUTPUT))
    head = "Case|Runs|Seconds then|Now|Tokens then|Now|Driver runs then|Now|Time, now to then"
    return _table(head, [*rows, ("The five reductions, geometric mean", *[""] * 7, f"{mean:.2f}")])


def stages() -> str:
    last = {case: _read("speed.json")[case]["ours"][-1] for case in (*WITH_PEERS, *WRONG_OUTPUT)}
    names = dict.fromkeys(name for run in last.values() for name in run["time"])
    rows = [
        (name, *("{wall:.1f} ({cpu:.1f})".format(**run["time"][name]) for run in last.values()))
        for name in names
    ]
    busy = ("busy", *(f"{run['busy']:.0%}" for run in last.values()))
    return _table("|".join(["Seconds", *(f"`{case}`" for case in last)]), [*rows, busy])


def peers() -> str:
    ours, rows = _read("cases.json"), []
    for case in WITH_PEERS:
        r = ours[case]
        rows.append(
            [
                f"`{case}`",
                "**clreduce**",
                r["tokens"],
                "yes" if r["valid"] else "no",
                r["driver_runs"],
                "",
                round(r["seconds"]),
            ]
        )
        for script in ("tuned", "plain"):
            for name, p in _peers(case, script):
                ending = "" if p["ending"] == "finished" else f", {p['ending']}"
                rows.append(
                    [
                        "",
                        f"{name}, {script}",
                        p["tokens"],
                        "yes" if p["valid"] else "no",
                        p["tests"],
                        p["compiled"] or "",
                        f"{p['cpu_seconds']:.0f}{ending}",
                    ]
                )
    return _table("Case|Reducer and script|Tokens|Valid|Runs|Of which compiled|Seconds", rows)


def ratios() -> str:
    ours = _read("cases.json")

    def row(what: str, field: str, script: str, peers_field: str) -> list[str]:
        best = {
            c: min((p[peers_field] for _, p in _peers(c, script)), default=0) for c in WITH_PEERS
        }
        return ratio_row(what, {c: ours[c][field] / best[c] for c in WITH_PEERS if best[c]})

    def ratio_row(what: str, shares: dict[str, float]) -> list[str]:
        cells = (f"{shares[case]:.3f}" if case in shares else "" for case in WITH_PEERS)
        return [what, *cells, f"{geometric_mean(shares.values()):.3f}"]

    rows = [
        ratio_row(
            "Tokens, to `minimal.cl`", {c: ours[c]["tokens"] / _minimal(c) for c in WITH_PEERS}
        ),
        row("Driver runs, to the most frugal peer's runs", "driver_runs", "tuned", "tests"),
        row(
            "Driver runs, to the fewest of a peer's that compiled",
            "driver_runs",
            "tuned",
            "compiled",
        ),
        row("Time, to the fastest peer's with the tuned script", "seconds", "tuned", "cpu_seconds"),
        row("Time, to the fastest peer's with the plain script", "seconds", "plain", "cpu_seconds"),
    ]
    return _table(f"clreduce's|{'|'.join(f'`{c}`' for c in WITH_PEERS)}|Geometric mean", rows)


def real() -> str:
    ours = _read("real_kernels.json")
    groups = {
        p: [r for n, r in ours.items() if n.startswith(p)]
        for p in sorted({n.split("/")[0] for n in ours})
    }

    def spread(rows: list[Figures], field: str) -> str:
        values = [row[field] for row in rows]
        return f"{median(values):,.0f} ({min(values):,.0f} to {max(values):,.0f})"

    rows = (
        (
            name,
            len(group),
            sum(r["valid"] and r["status"] == "reduced" for r in group),
            *(spread(group, f) for f in ("tokens_before", "tokens", "driver_runs", "seconds")),
            _share(group),
        )
        for name, group in (groups | {"All": list(ours.values())}).items()
    )
    return _table(
        "Package|Kernels|Reduced and valid|Tokens|Result|Driver runs|Seconds|Valid candidates", rows
    )


def scale() -> str:
    rows = (
        (
            name,
            r["tokens_before"],
            r["tokens"],
            r["driver_runs"],
            round(r["seconds"]),
            r["own_seconds"],
            r["peak_mb"],
        )
        for name, r in (_read("scale.json") | _read("large_launch.json")).items()
    )
    return _table("Input|Tokens|Result|Driver runs|Seconds|Our own CPU seconds|MB", rows)


def plot() -> None:
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "clreduce"}
    figure, panels = plt.subplots(
        1, len(WITH_PEERS), figsize=(11, 3.4), sharey=True, layout="constrained"
    )
    for panel, case in zip(panels, WITH_PEERS, strict=True):
        ours = _read("cases.json")[case]
        runs = [
            ("clreduce", ours, ours["seconds"]),
            *((n, p, p["cpu_seconds"]) for n, p in _peers(case, "tuned")),
        ]
        for name, run, end in runs:
            points = [(0, ours["tokens_before"]), *run["series"], (end, run["tokens"])]
            panel.step(
                *zip(*points, strict=True), where="post", label=name, marker="o", markevery=[-1]
            )
        panel.set(title=case, xlabel="seconds on one core", yscale="log")
    panels[0].set_ylabel("tokens")
    panels[-1].legend()
    figure.savefig(DOCS / "size-over-time.svg", metadata={"Date": None, "Creator": None})


def main() -> None:
    page = DOCS / "benchmarks.md"
    text = page.read_text()
    for table in (own, speed, stages, peers, ratios, real, scale):
        marked = rf"(?<=<!-- {table.__name__} -->\n)(\|.*\n)*"
        text = re.sub(marked, table(), text, count=1)
    page.write_text(text)
    plot()


if __name__ == "__main__":
    main()
