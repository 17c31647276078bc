#pragma once

/// Compiles a hot loop once per instruction set and picks one at start-up, since the nodes of a cluster differ.
#if defined(__x86_64__) && !defined(__clang__)
#define MECHGRAPH_SIMD __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define MECHGRAPH_SIMD
#endif
