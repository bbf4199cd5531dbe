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
  - Explore:
      - exploring.md
  - Label:
      - labelling.md
      - guesses.md
      - "Tutorial: from no labels to a model": tutorials/labelling.md
  - A model:
      - model.md
      - report.md
      - filling.md
      - pretrained.md
      - serving.md
      - "Tutorial: a spreadsheet's export": tutorials/export.md
      - "Tutorial: recordings": tutorials/recordings.md
  - Shares:
      - counting.md
      - "Tutorial: counting comments": tutorials/counting.md
  - The rare rows:
      - finding.md
      - "Tutorial: finding papers": tutorials/finding.md
  - The contexture library:
      - theory/contextures.md
      - theory/applications.md
      - choosing.md
      - contexts.md
      - neural.md
      - sequences.md
      - diagnostics.md
      - audit.md
      - scale.md
      - extending.md
      - "Tutorial: a catalogue of embeddings": tutorials/catalogue.md
  - Reference:
      - commands.md
      - python.md
      - glossary.md
      - limits.md
      - peers.md
      - benchmarks.md
      - reproductions.md
      - contributing.md
      - architecture.md
