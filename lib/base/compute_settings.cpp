#include "base/compute_settings.hpp"

#include <map>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

Index parse_memory(std::string_view text) {
  static const std::map<std::string, double, std::less<>> units{
      {"", 1e9}, {"mb", 1e6}, {"gb", 1e9}, {"m", 0x1p20}, {"g", 0x1p30}, {"mib", 0x1p20}, {"gib", 0x1p30}};
  const std::size_t end = text.find_last_of("0123456789") + 1;
  const auto unit = units.find(lower_case(trim(text.substr(end))));
  const double bytes = unit == units.end() ? 0 : parse_number(text.substr(0, end)).value_or(0) * unit->second;
  if (bytes < 1e6 || bytes > 1e15) bad_input("it must be a size such as 8GB, 500MB or 16GiB, or auto");
  return std::llround(bytes);
}

}  // namespace

Option size_option(std::string name, std::optional<Index>& bytes, std::string help) {
  return {std::move(name), std::move(help),
          [&bytes](const std::string& text) {
            bytes = lower_case(text) == "auto" ? std::nullopt : std::optional(parse_memory(text));
          },
          [&bytes] { return std::vector<std::string>{bytes ? fmt::format("{}GB", *bytes / 1e9) : "auto"}; }};
}

Options ComputeSettings::options() {
  return {choice_option("device", device, {"auto", "cpu", "cuda"}, "auto, cpu or cuda"), precision_option(),
          threads_option(), size_option("memory", memory, "what a rank may hold on its device, such as 8GB; auto is its share of the GPU or of the job")};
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
