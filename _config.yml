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
    # Listed in full to leave out two that we do not use: sphinx_thebe, whose script fails on every page,
    # and sphinx_togglebutton, which unfolds all the code for printing.
    extensions:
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
      - tools.pages
    autodoc_typehints: none
    bibtex_reference_style: author_year
    default_role: literal
    html_css_files: [book.css]
    html_favicon: book/_static/logo.svg
    html_js_files: [book.js]
    html_logo: book/_static/logo.svg
    html_static_path: [book/_static]
    html_theme_options:
      home_page_in_toc: true
      logo: {text: "Who Gains from Semi-Supervised Learning?", alt_text: The first page}
      # The default names a repository that is not ours. tools/publish.py fills these in.
      repository_url: ""
      launch_buttons: {}
    mathjax3_config: {options: {menuOptions: {settings: {inTabOrder: false}}}} # or each formula is a stop
    mathjax_path: mathjax/tex-chtml.js
    myst_heading_anchors: 3
    napoleon_custom_sections: [[Attributes, params_style]] # allows two names on a line
    nb_code_prompt_hide: Hide the code
    nb_code_prompt_show: Show the code
