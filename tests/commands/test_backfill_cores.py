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
