site_name: dubio
site_description: Train medical classifiers from labels that cannot be fully trusted.
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
extra_css: [tables.css]
hooks: [docs/commands.py]
exclude_docs: "*.py\n__pycache__/"
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
nav:
  - Getting started: index.md
  - Guides:
      - tables.md
      - clinical.md
      - audit.md
      - copies.md
      - review.md
      - votes.md
      - doppler.md
      - slides.md
      - studies.md
      - methods.md
      - hardware.md
      - export.md
      - privacy.md
  - Reference:
      - commands.md
      - python.md
      - metrics.md
      - formulas.md
      - limits.md
  - Benchmarks:
      - benchmarks/clinical.md
      - benchmarks/training.md
      - benchmarks/audit.md
      - benchmarks/copies.md
      - benchmarks/votes.md
      - benchmarks/doppler.md
      - benchmarks/slides.md
      - benchmarks/studies.md
      - benchmarks/metrics.md
      - benchmarks/speed.md
      - benchmarks/precision.md
  - architecture.md
