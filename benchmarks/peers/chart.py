"""Turns the tables that `compare` prints into an SVG chart of the speed-ups, on a logarithmic axis.

usage: chart.py [CAPTION_LINE...] <TABLES
"""
import html
import math
import sys

ONE, DOUBLING, ROW = 230, 70, 24
rows = [(cells[0], float(cells[-2])) for cells in map(str.split, sys.stdin) if cells[0] != "microseconds" and cells[1] != "ran;"]
caption = sys.argv[1:]
bottom = ROW * len(rows) + 60
height = bottom + ROW * len(caption)
print(f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{height}" font-family="sans-serif" font-size="13">')
print('<rect width="100%" height="100%" fill="white"/>')
print('<text x="10" y="20" font-weight="bold">Speed over the fastest of TensorFlow, TensorFlow with XLA, and JAX</text>')
for index, (name, ratio) in enumerate(sorted(rows, key=lambda row: -row[1])):
    y, end = 36 + ROW * index, ONE + DOUBLING * math.log2(ratio)
    colour = "#2b6cb0" if ratio >= 1 else "#c05621"
    print(f'<text x="10" y="{y + 13}">{name.replace("_", " ")}</text>')
    print(f'<rect x="{min(ONE, end):.0f}" y="{y}" width="{abs(end - ONE):.0f}" height="17" fill="{colour}"/>')
    print(f'<text x="{max(ONE, end) + 6:.0f}" y="{y + 13}">{ratio:.2f}×</text>')
print(f'<path d="M{ONE} 32V{bottom - 22}" stroke="black"/>')
print(f'<text x="{ONE}" y="{bottom - 8}" text-anchor="middle">equal</text>')
for index, line in enumerate(caption):
    print(f'<text x="10" y="{bottom + ROW * index + 14}">{html.escape(line)}</text>')
print('</svg>')
