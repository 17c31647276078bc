#include "job/migrate/sweeps.hpp"

#include <array>
#include <ranges>
#include "base/compute_settings.hpp"
#include "io/hash.hpp"
#include "job/migrate/version_1.hpp"

namespace mechgraph {
namespace {

/// DiscoGP's defaults in format version 1.
constexpr std::array<NewerOption, 2> old_search_defaults{{{"ablation", "zero"}, {"loss", "task"}}};

}  // namespace

void upgrade_sweep_config(std::vector<Assignment>& values) {
  const auto value_of = [&](const std::string& name) -> std::string {
    if (std::ranges::count(values, "vary." + name, &Assignment::name) > 0) return "varied";
    const auto found = std::ranges::find(values, name, &Assignment::name);
    return found == values.end() ? "" : found->value;
  };
  if (value_of("command") != "circuit discover" || (!value_of("method").empty() && value_of("method") != "discogp"))
    return;
  if (value_of("ablation") != "zero")
    add_old_values(values, std::span(old_search_defaults).subspan(value_of("ablation").empty() ? 0 : 1, 1));
}

bool is_version_1_task(const std::string& fingerprint, std::vector<Assignment> given) {
  // `read_config` may have added it.
  const auto is_fp32 = [](const Assignment& option) { return option.name == "precision" && option.value == "fp32"; };
  if (auto others = given; std::erase_if(others, is_fp32) > 0 && is_version_1_task(fingerprint, others)) return true;
  const auto matches = [&] {
    Hasher hasher;
    for (const Assignment& option : given) {
      if (!is_machine_option(option.name)) hasher.add(fmt::format("{}={}\n", option.name, option.value));
    }
    return hasher.finish() == fingerprint;
  };
  // `upgrade_sweep_config` may have added one of those defaults.
  return matches() || std::ranges::any_of(old_search_defaults | std::views::reverse, [&](const NewerOption& added) {
           std::erase_if(given, [&](const Assignment& option) {
             return option.name == added.name && option.value == added.old_value;
           });
           return matches();
         });
}

}  // namespace mechgraph
