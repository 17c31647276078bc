# What `./dev test-aarch64` needs beside the usual environment.
channels: [conda-forge]
dependencies:
  - gxx_linux-aarch64=15
  - qemu-execve-aarch64=10
