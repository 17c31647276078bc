# Everything that ./dev needs to build, test and lint. Keep environment-cuda.yml in step.
channels: [conda-forge]
dependencies:
  - gxx_linux-64=15
  - cmake=4
  - ninja=1
  - ccache=4
  - patchelf=0
  # The OpenBLAS build: MKL is slow on AMD processors.
  - libtorch=2.13.*=cpu_generic*
  - libblas=*=*openblas
  - onednn=3.13
  - openmpi=5.0
  - hdf5=1.14.*=mpi_openmpi*
  - highfive=3.2
  - libarrow=25
  - libparquet=25
  - eigen=5.0
  - arpack=3.9
  - libboost-devel=1.91
  - fmt=12
  - nlohmann_json=3.12
  - yaml-cpp=0.8
  - pcre2=10
  - libutf8proc=2
  - libzip=1
  - zlib=1
  - zstd=1
  - libcurl=8
  - cpp-httplib=0.43
  - openssl=3
  - d3=5.15
  - esbuild=0.28
  - gtest=1.17
  - gmock=1.17
  - clang-tools=22
  - clang-format=22
  # clang-tidy finds no stddef.h without it.
  - clang-22
  # The sanitizers and libFuzzer.
  - compiler-rt=22
  - biome=2
  - shellcheck=0.11
  - python=3.11
  # The tests open what mechgraph writes with these, as its users do.
  - h5py=3
  - pyarrow-core=25
  - scipy=1
  - networkx=3
  - selenium=4
  - ruff=0.16
  - mypy=2
  - uv=0.12
