def write_run_report(run, summary):
    pass
