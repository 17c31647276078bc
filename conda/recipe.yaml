# `./dev package` builds this. The versions are those of environment.yml; each library adds its own run requirement.
recipe:
  name: mechgraph
  version: 0.2.0

source:
  path: ..

outputs:
  # The Python package suits any Python, so it is a package of its own, which the program's brings.
  - package:
      name: mechgraph-python
    build:
      noarch: python
      script: python -m pip install ./python --no-deps --no-build-isolation
    requirements:
      host: [python >=3.10, pip, flit-core 3.*]
      run: [python >=3.10, h5py >=3.8, numpy >=1.24, pandas >=2.0, scipy >=1.10]

  - package:
      name: mechgraph
    build:
      script: |
        cmake -S . -B conda-build -G Ninja $CMAKE_ARGS -DBUILD_TESTING=OFF -DCMAKE_PREFIX_PATH="$PREFIX;$BUILD_PREFIX"
        cmake --build conda-build --parallel "$((CPU_COUNT < 16 ? CPU_COUNT : 16))"
        cmake --install conda-build --prefix "$PREFIX"

    requirements:
      build:
        - gxx_${{ target_platform }} 15.*
        - cmake 4.*
        - ninja 1.*
        - d3 5.15.*
        - esbuild 0.28.*
      host:
        - libtorch 2.13.* cpu_generic*
        - libblas * *openblas
        - onednn 3.13.*
        - llvm-openmp
        - openmpi 5.0.*
        - hdf5 1.14.* mpi_openmpi*
        - highfive 3.2.*
        - libarrow 25.*
        - libparquet 25.*
        - eigen 5.0.*
        - arpack 3.9.*
        - libboost-devel 1.91.*
        - fmt 12.*
        - nlohmann_json 3.12.*
        - yaml-cpp 0.8.*
        - pcre2 10.*
        - libutf8proc 2.*
        - libzip 1.*
        - zlib 1.*
        - zstd 1.*
        - libcurl 8.*
        - cpp-httplib 0.43.*
        - openssl 3.*
      run:
        - libtorch 2.13.* cpu_generic*
        - libblas * *openblas
        - ${{ pin_subpackage("mechgraph-python", exact=True) }}

    tests:
      - script:
          - mechgraph --version
          - mechgraph report "$PREFIX"/share/mechgraph/examples/circuits/ioi/*.txt --out circuits
          - test -s circuits/index.html
          - python -c "import mechgraph.child; print(mechgraph.child.find_program(None))"

about:
  summary: Maps the features of sparse autoencoders as graphs, and finds and compares the circuits of transformers
  license: MIT AND CC-BY-4.0 AND BSD-3-Clause
  license_file: [LICENSE, lib/circuits/tasks/blimp/README.md]
