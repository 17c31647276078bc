# What `./dev package` needs.
channels: [conda-forge]
dependencies:
  - rattler-build=0
