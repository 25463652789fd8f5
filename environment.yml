# Create it from the top of the checkout: conda env create -f environment.yml
name: fairssl
channels: [conda-forge, nodefaults]
dependencies:
  - python>=3.11
  - filelock>=3.12
  - highspy>=1.8
  - jinja2>=3.1
  - matplotlib-base>=3.8
  - numpy>=1.26
  - pandas>=2.2
  - pillow>=10
  - platformdirs>=3
  - pooch>=1.8
  - pyarrow>=15
  - pydantic>=2.6
  - pytorch>=2.6
  - scikit-learn>=1.6
  - scipy>=1.12
  - seaborn>=0.13
  - threadpoolctl>=3.1
  - torchvision>=0.21
  - tqdm>=4.66
  - webencodings>=0.5
  - pip
  - pip:
      # jupyter-book, jupyterlab, papermill and the other tools, as pinned in pyproject.toml
      - -e .[book,test]
