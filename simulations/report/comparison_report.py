def write_comparison_report(path, comparison, best_run):
    pass
