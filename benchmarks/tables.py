def print_table(header, rows):
    """As Markdown, a row at a time, since a row can take minutes."""
    print(f"| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
