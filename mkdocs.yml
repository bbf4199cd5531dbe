site_name: contextures
site_description: Learn a representation from many rows and few labels, and see whether it helped.
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
extra_css: [tables.css]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            force_inspection: true
            docstring_options: {warnings: false}
            filters: ["!^_", "!^set_.*_request$"]
            merge_init_into_class: true
            show_source: false
            show_bases: false
            heading_level: 3
nav:
  - Quick start: index.md
  - Tutorials:
      - tutorials/export.md
      - tutorials/catalogue.md
      - tutorials/recordings.md
  - choosing.md
  - Theory:
      - theory/contextures.md
      - theory/applications.md
  - Reference:
      - commands.md
      - model.md
      - contexts.md
      - neural.md
      - sequences.md
      - pretrained.md
      - audit.md
      - diagnostics.md
      - scale.md
      - python.md
  - limits.md
  - results.md
  - Contributing:
      - contributing.md
      - architecture.md
