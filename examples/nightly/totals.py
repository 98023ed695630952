"""Sum the orders of each day, and hand the best day back to the job."""

import csv
from decimal import Decimal

totals: dict[str, Decimal] = {}
with open("orders.csv", newline="") as orders:
    for order in csv.DictReader(orders):
        totals[order["day"]] = totals.get(order["day"], Decimal(0)) + Decimal(order["amount"])

with open("totals.csv", "w", newline="") as out:
    writer = csv.writer(out)
    writer.writerow(["day", "amount"])
    writer.writerows(sorted(totals.items()))

output = {"day": max(totals, key=lambda day: totals[day])}
