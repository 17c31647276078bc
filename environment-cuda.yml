# What `./dev build --cuda` needs: environment.yml with another libtorch, and without the linters and the tests in Python.
channels: [conda-forge]
dependencies:
  - gxx_linux-64=15
  - cmake=4
  - ninja=1
  - ccache=4
  - patchelf=0
  # It brings CUDA 12.9 with it; the nodes need only a driver for that.
  - libtorch=2.10.*=cuda129_generic*
  - libblas=*=*openblas
  - onednn=3.13
  - openmpi=5.0
  - hdf5=1.14.*=mpi_openmpi*
  - highfive=3.2
  # The newest that share this libtorch's Abseil.
  - libarrow=23
  - libparquet=23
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
