#include "base/compute_settings.hpp"

#include "base/stated_memory.hpp"

namespace mechgraph {

Options ComputeSettings::options() {
  return {choice_option("device", device, {"auto", "cpu", "cuda"}, "auto, cpu or cuda"), precision_option(),
          threads_option(),
          size_option("memory", memory,
                      "what a rank may hold on its device, such as 8GB; auto is its share of the GPU or of the job")};
}

Option ComputeSettings::threads_option() {
  return integer_option("threads", threads, 1, 4096, "auto", "threads per rank; auto is its share of the cores");
}

Option ComputeSettings::precision_option() {
  return enum_option("precision", precision, {"fp32", "bf16", "tf32"},
                     "of the linear layers' operands: fp32, bf16, or on a GPU tf32");
}

bool is_machine_option(std::string_view name) {
  return name == "device" || name == "threads" || name == "memory";
}

Options without_machine_options(Options options) {
  std::erase_if(options, [](const Option& option) { return is_machine_option(option.name); });
  return options;
}

}  // namespace mechgraph
