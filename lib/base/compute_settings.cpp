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
  return enum_option("precision", precision, {"fp32", "bf16", "tf32", "int16", "auto"},
                     "of the linear layers' operands: fp32, bf16, tf32 or int16; auto is the folder's own, or else the "
                     "fastest that the model bears");
}

std::string precision_name(Precision precision) {
  return ComputeSettings{.precision = precision}.precision_option().values().front();
}

Precision precision_named(const std::string& name) {
  ComputeSettings settings;
  settings.precision_option().set(name);
  return settings.precision;
}

bool is_machine_option(std::string_view name) {
  return name == "device" || name == "threads" || name == "memory";
}

Options without_machine_options(Options options) {
  std::erase_if(options, [](const Option& option) { return is_machine_option(option.name); });
  return options;
}

}  // namespace mechgraph
