"""Runs the Python and the SQL that rules and scorecards export."""

import sqlite3
from contextlib import closing


def predict_with_python(rules, X):
    namespace = {}
    exec(rules.to_python(), namespace)
    return [namespace["predict"](row) for row in X.to_dict("records")]


def predict_with_sql(rules, X, table="samples"):
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql(table, database, index=False)
        return [row[-1] for row in database.execute(rules.to_sql(table))]
