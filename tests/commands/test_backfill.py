import re

import pytest

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


def test_the_history_does_not_depend_on_how_its_steps_are_shared_out(cli, monkeypatch):
    def row(n):
        return (
            f"{n * 37 % 100 / 100},{n % 3 == 0},{1772668800 + n * 61},{'ab'[n < 90]},r{n // 50}\n"
        )

    files = {"p": "score,label,time,model,region\n" + "".join(map(row, range(300)))}

    def printed(cores, steps):
        monkeypatch.setattr("monitor.commands.backfill.usable_cores", lambda: cores)
        monkeypatch.setattr("monitor.commands.backfill._STEPS_AT_A_TIME", steps)
        done = cli("backfill --predictions p --segment region --step 10m", files)
        return done.out, done.err

    alone = printed(1, 1000)
    assert alone[0].count('\nclassifier_operating_threshold_info{model="a"') == 21
    assert printed(3, 4) == alone


def test_amounts_and_comparisons_have_their_recorded_series(cli):
    rows = (
        f"{n},{model},{(n * step) % 10 / 10},{n % 2},{1772668800 + n},{n}\n"
        for n in range(400)
        for model, step in (("a", 3), ("b", 7))
    )
    files = {"p": "id,model,score,label,time,amount\n" + "".join(rows)}
    files["c"] = "{fields: {amount: amount}, models: {a: {compare_to: b}}, windows: [1h]}"
    files["l"] = "id,label\n"
    lines = cli("backfill --predictions p --labels l --config c --field label=label", files).out

    def samples(name):
        return re.findall(rf"^{name}({{.*)", lines, re.MULTILINE)

    for name in ("amount_recall", "recall_difference"):
        assert samples(f"job:classifier_{name}:ratio") == samples(f"classifier_{name}_ratio") != []
