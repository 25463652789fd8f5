title: Who Gains from Semi-Supervised Learning?
author: the fairssl developers
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [_build, .venv, README.md, tests, "**.ipynb_checkpoints"]

execute:
  execute_notebooks: "off" # tools/book.py runs them first, with papermill

bibtex_bibfiles: [book/references.bib]

parse:
  myst_enable_extensions: [amsmath, colon_fence, dollarmath]

sphinx:
  config:
    # Listed in full to leave out sphinx_thebe, which we do not use, and whose script fails on every page.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinxcontrib.bibtex
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
    autodoc_typehints: none
    bibtex_reference_style: author_year
    default_role: literal
    html_css_files: [book.css]
    html_static_path: [book/_static]
    html_theme_options:
      home_page_in_toc: true
      # The default names a repository that is not ours. tools/publish.py fills these in.
      repository_url: ""
      launch_buttons: {}
    mathjax_path: mathjax/tex-chtml.js
    myst_heading_anchors: 3
    napoleon_custom_sections: [[Attributes, params_style]] # allows two names on a line
    nb_output_stderr: remove # progress bars; the tests refuse warnings
