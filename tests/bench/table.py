"""Prints figures as Markdown, each row as soon as it is known."""


def heading(title, *columns):
    columns = columns or ("ansible-core", "Work", "Wall", "CPU", "Memory")
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|---|---|{'--:|' * (len(columns) - 2)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _row(controller, work, cost, time_unit, memory):
    print(f"| {controller} | {work} | {cost.wall:.2f}{time_unit} | {cost.cpu:.2f}{time_unit} | {memory} |", flush=True)


def figure(controller, work, cost):
    _row(controller, work, cost, " s", f"{cost.mib:.0f} MiB" if cost.mib else "")


def ratio(controller, work, quotient, with_memory=False):
    _row(controller, f"**{work}**", quotient, "x", f"{quotient.mib:.2f}x" if with_memory else "")
