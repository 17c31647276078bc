# What test_streaming.py and test_live.py need. PyTorch is built on the libtorch of environment.yml, which is then downloaded only once.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch=2.13.*=cpu_generic*
  - libblas=*=*openblas
  - transformers=5
  - h5py=3
  - pandas
  - scipy=1
