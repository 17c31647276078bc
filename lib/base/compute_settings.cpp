#include "base/compute_settings.hpp"

namespace mechgraph {

Options ComputeSettings::options() {
  return {choice_option("device", device, {"auto", "cpu", "cuda"}, "auto, cpu or cuda"), precision_option(),
          threads_option()};
}

Option ComputeSettings::threads_option() {
  return integer_option("threads", threads, 1, 4096, "auto", "threads per rank; auto is its share of the cores");
}

Option ComputeSettings::precision_option() {
  return enum_option("precision", precision, {"fp32", "bf16"}, "fp32, or bf16 operands in the linear layers");
}

}  // namespace mechgraph
