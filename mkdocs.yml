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
            docstring_style: numpy
            docstring_options: {warnings: false}
            # Inspection would describe a class's plain data by the docstring of its type.
            filters:
              - "!^_|^set_.*_request$|^spec_"
              - "!^(name|modes|traits|strength|sweep|unit_variance|reads_images|trains|count|ndim)$"
              - "!^(complete|distribution|exact|group_sizes|notes|solver|eta|coefficients)$"
              # The library's own packages call these on each other. They are no part of the interface.
              - "!^(learn|learn_after|count_networks|with_solvers|with_width|is_weighted|sole_context|as_context|adopt|task)$"
              - "!^(component_signs|strength_advice|view_likelihoods|is_distribution|opened|held_to)$"
              - "!^(location|label_files|sources|reading|side_reading|holds_images|holds_series|is_table)$"
            inherited_members: [fit, fit_transform, transform, transform_frames, unfamiliar, evaluate, save]
            merge_init_into_class: true
            show_source: false
            show_bases: false
            heading_level: 3
nav:
  - Quick start: index.md
  - Tutorials:
      - tutorials/labelling.md
      - tutorials/counting.md
      - tutorials/finding.md
      - tutorials/export.md
      - tutorials/catalogue.md
      - tutorials/recordings.md
  - choosing.md
  - Theory:
      - theory/contextures.md
      - theory/applications.md
  - Reference:
      - commands.md
      - exploring.md
      - labelling.md
      - finding.md
      - guesses.md
      - model.md
      - report.md
      - counting.md
      - filling.md
      - contexts.md
      - neural.md
      - sequences.md
      - pretrained.md
      - audit.md
      - diagnostics.md
      - scale.md
      - serving.md
      - extending.md
      - python.md
      - glossary.md
  - limits.md
  - benchmarks.md
  - reproductions.md
  - Contributing:
      - contributing.md
      - architecture.md
