# `zensical build --strict` writes the site to build/site. It needs the extra "docs".
# tests/extras/test_site.py also checks the nav, and the links that --strict passes over.
site_name: kiddfly
site_description: Compiled reinforcement-learning environments for two board games
site_dir: build/site
use_directory_urls: false # so that links also work in pages that are opened from disk
exclude_docs: |
  *.py
  __pycache__/
# Pages are cached. A change to one of these renders the reference again.
watch: [kiddfly, kidd_envs, fly_envs, docs/api/extension.py]

theme:
  variant: classic
  font: false # the theme would fetch its fonts from the network
  features: [content.code.copy, navigation.footer, navigation.indexes, navigation.tabs, toc.follow]
  palette:
    - { media: "(prefers-color-scheme)" } # or the scheme of the first visit would stay for good
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - autorefs
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/api/extension.py]
            docstring_section_style: list
            filters:
              - "!^_"
              # These members are only for kiddfly's own modules.
              - "!^(internal|records|option_labels|checked_seeds|checked|reads_constants_of|as_model|as_guide|fitted|caveat|warm_up|in_step|is_built_in|lock|solved_returns)$"
              - "^__(call|len|iter|getitem|setitem)__$"
            heading_level: 3
            inherited_members: true
            line_length: 76
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false
            show_symbol_type_heading: true
            signature_crossrefs: true

nav:
  - Home: index.md
  - Games:
      - Capt'n W. Kidd:
          - games/kidd.md
          - games/loyal_captain.md
          - games/quedah_merchant.md
          - games/madagascar.md
          - decks.md
      - Freshwater Fly:
          - games/freshwater_fly.md
          - games/freshwater_fly_solo.md
          - components.md
  - Play:
      - browser.md
      - records.md
      - pictures.md
  - Train:
      - environments.md
      - batches.md
      - training.md
      - own_model.md
      - own_trainer.md
      - pools.md
      - baselines.md
      - networks.md
      - search.md
  - Evaluate:
      - policies.md
      - arena.md
      - statistics.md
      - solving.md
      - balance.md
  - Extend:
      - variants.md
      - new_game.md
      - fuzzing.md
      - architecture.md
  - Files: files.md
  - Results: results.md
  - Glossary: glossary.md
  - API:
      - api/index.md
      - api/games.md
      - api/environments.md
      - api/rollouts.md
      - api/policies.md
      - api/training.md
      - api/arena.md
      - api/exact.md
      - api/fuzz.md
      - api/authoring.md
      - api/drawing.md
      - api/open_spiel.md
      - api/kidd_envs.md
      - api/fly_envs.md
