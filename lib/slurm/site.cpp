#include "slurm/site.hpp"

#include <algorithm>
#include <cmath>
#include <regex>

#include <utility>
#include "base/error.hpp"
#include "base/stated_memory.hpp"
#include "base/strings.hpp"
#include "io/ini.hpp"

namespace mechgraph {
namespace {

constexpr Index many = 1'000'000;

Option pattern_option(std::string name, std::string& target, const char* pattern, const char* example) {
  Option option = text_option(std::move(name), target, "");
  option.set = [&target, pattern, example](const std::string& text) {
    if (text.size() > 30 || !std::regex_match(text, std::regex(pattern))) bad_input("it must be like {}", example);
    target = text;
  };
  return option;
}

Option lines_option(std::string name, std::vector<std::string>& target) {
  return {std::move(name), "",
          [&target](const std::string& line) {
            if (!line.empty()) target.push_back(line);
          },
          [&target] { return target; }, Option::Arity::repeated};
}

Options resource_options(const std::string& prefix, Resources& wanted) {
  return {text_option(prefix + "partition", wanted.partition, ""),
          text_option(prefix + "account", wanted.account, ""),
          text_option(prefix + "qos", wanted.qos, ""),
          integer_option(prefix + "nodes", wanted.nodes, 1, many, ""),
          integer_option(prefix + "ranks", wanted.ranks, 1, many, ""),
          integer_option(prefix + "cpus", wanted.cpus, 1, many, "default", ""),
          pattern_option(prefix + "memory", wanted.memory, R"((\d+([KMGTkmgt][Bb]?)?)?)", "64G"),
          pattern_option(prefix + "time", wanted.time, R"(((\d+-)?\d+(:\d+){0,2})?)", "30, 4:00:00 or 2-12"),
          number_option(prefix + "tflops", wanted.tflops, 1e-6, 1e6, "auto", ""),
          lines_option(prefix + "sbatch", wanted.sbatch)};
}

}  // namespace

std::optional<Index> Resources::seconds() const {
  std::string_view limit = time;
  for (const std::string_view option : sbatch) {
    if (option.starts_with("--time=")) limit = option.substr(option.find('=') + 1);
  }
  const std::size_t dash = limit.find('-');
  const auto number = [](std::string_view text) { return std::clamp<Index>(parse_integer(text).value_or(0), 0, many); };
  const std::vector<std::string_view> fields = split(limit.substr(dash + 1), ':');
  // sbatch reads M, M:S and H:M:S, and after days H, H:M and H:M:S.
  Index unit = dash != std::string_view::npos || fields.size() == 3 ? 3600 : 60;
  Index total = dash == std::string_view::npos ? 0 : 86'400 * number(limit.substr(0, dash));
  for (const std::string_view field : fields) total += number(field) * std::exchange(unit, unit / 60);
  // It rounds up to minutes.
  return total > 0 ? std::optional(60 * ceil_div(total, 60)) : std::nullopt;
}

std::optional<Index> Resources::node_bytes() const {
  if (std::ranges::any_of(sbatch, [](const std::string& option) { return option.starts_with("--mem"); }))
    return std::nullopt;
  const std::size_t digits = std::min(memory.find_first_not_of("0123456789"), memory.size());
  // sbatch reads a bare number as MiB, and 0 as all that a node has.
  const std::size_t power = digits == memory.size() ? 2 : std::string_view(" kmgt").find(lower_case(memory)[digits]);
  const double bytes = std::ldexp(parse_number(memory.substr(0, digits)).value_or(0), 10 * static_cast<int>(power));
  return bytes > 0 && bytes < 1e18 ? std::optional(static_cast<Index>(bytes)) : std::nullopt;
}

Index Site::warning_seconds(const Resources& wanted) const {
  return std::min(signal_seconds, wanted.seconds().value_or(4 * signal_seconds) / 4);
}

Site Site::read(const Path& file) {
  Site site;
  std::vector<Assignment> general = read_ini(file);
  const auto own =
      std::ranges::stable_partition(general, [](const Assignment& a) { return !a.name.starts_with("cpu."); });
  const std::vector<Assignment> for_cpus(own.begin(), own.end());
  general.erase(own.begin(), own.end());
  assign(
      general,
      join({resource_options("", site.model),
            {integer_option("gpus", site.model.gpus, 0, 1024, ""), size_option("gpu-memory", site.model.gpu_memory, ""),
             lines_option("setup", site.setup), choice_option("launcher", site.launcher, {"srun", "mpirun"}, ""),
             text_option("mpi", site.mpi, ""), integer_option("signal-seconds", site.signal_seconds, 0, 65'535, ""),
             integer_option("max-requeues", site.max_requeues, 0, many, ""),
             integer_option("max-array-size", site.max_array_size, 1, many, ""),
             integer_option("max-running", site.max_running, 1, many, "all", "")}}));

  // The options for sbatch are not taken over, since they often name a kind of GPU.
  const Resources& model = site.model;
  site.analysis = {model.partition, model.account, model.qos, 1, 0, 1, model.cpus, model.memory, model.time};
  assign(for_cpus, resource_options("cpu.", site.analysis));
  return site;
}

}  // namespace mechgraph
