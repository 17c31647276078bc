#include "job/cost/job_cost.hpp"

#include <array>
#include <cmath>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

/// What a rank holds of its libraries, with a tokenizer.
constexpr Index program_bytes = 200'000'000;
/// What a rank holds of CUDA's libraries. A guess.
constexpr Index gpu_library_bytes = 1'500'000'000;

std::string describe_flop(double flop) {
  constexpr std::array units{"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP", "EFLOP", "ZFLOP"};
  std::size_t unit = 0;
  for (; flop >= 999.5 && unit + 1 < units.size(); ++unit) flop /= 1000;
  return fmt::format("{:.3g} {}", flop, units.at(unit));
}

std::string describe_time(double seconds) {
  if (seconds < 120) return fmt::format("{:.0f} s", std::ceil(seconds));
  if (seconds < 7200) return fmt::format("{:.0f} min", seconds / 60);
  return seconds < 3600 * 72 ? fmt::format("{:.1f} hours", seconds / 3600)
                             : fmt::format("{} days", with_commas(std::llround(seconds / 86'400)));
}

std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string describe_machine(const AssumedMachine& machine) {
  return fmt::format(
      "{} in {}, at {}/s{}, with {}",
      machine.device == "gpu"
          ? counted(machine.ranks, "GPU")
          : fmt::format("{} of {}", counted(machine.ranks, "rank"), counted(machine.threads, "thread")),
      machine.precision, describe_flop(machine.flop_per_second), machine.ranks > 1 ? " each" : "",
      machine.budget_bytes ? "a budget of " + describe_bytes(*machine.budget_bytes) : "no limit on memory");
}

AssumedMachine assumptions_of(const Machine& machine) {
  const Index budget = machine.device.budget.bytes;
  return {machine.has_gpu() ? "gpu" : "cpu",
          precision_name(machine.device.precision),
          machine.ranks,
          machine.threads,
          budget == Budget().bytes ? std::nullopt : std::optional(budget),
          machine.flop_per_second};
}

/// Items are equal if their JSON is.
template <typename Item>
void add_once(std::vector<Item>& items, const Item& item) {
  if (std::ranges::none_of(items, [&](const Item& other) { return Json(other) == Json(item); })) items.push_back(item);
}

}  // namespace

void Cost::add(const Cost& later) {
  flop += later.flop;
  device_bytes = std::max(device_bytes, later.device_bytes);
  host_bytes = std::max(host_bytes, later.host_bytes);
  disk_bytes += later.disk_bytes;
  seconds += later.seconds;
}

void JobCost::add(const Machine& machine, const Work& work) {
  const bool has_gpu = machine.has_gpu();
  const Index on_host = work.host_bytes + (has_gpu ? gpu_library_bytes : work.device_bytes);
  const Cost cost{work.flop, has_gpu ? work.device_bytes : 0, program_bytes + on_host, std::llround(work.disk_bytes),
                  (work.flop / machine.flop_per_second + work.core_seconds / machine.threads) / machine.ranks};
  auto stage = std::ranges::find(stages, work.name, &StageCost::name);
  if (stage == stages.end()) stage = stages.insert(stage, {{}, work.name});
  stage->add(cost);
  Cost::add(cost);
  add_once(machines, assumptions_of(machine));
  if (on_host > machine.host.bytes)
    add_warning(fmt::format("{} may need more of the host's memory than {}", work.name, machine.host.origin));
}

void JobCost::add_passing_files(std::string_view name, Index bytes) {
  passing_disk_bytes += bytes;
  add_note(fmt::format("Until it ends, its {} take up to {} more of the disk.", name, describe_bytes(bytes)));
}

void JobCost::add_note(const std::string& text) {
  add_once(notes, text);
}

void JobCost::add_warning(const std::string& text) {
  add_once(warnings, text);
}

void JobCost::warn_if_refused(std::string_view condition, const std::function<void()>& check) {
  try {
    check();
  } catch (const InputError& error) {
    add_warning(fmt::format("{}, the job will stop: {}", condition, error.what()));
  }
}

std::string JobCost::headline() const {
  if (machines.empty()) return "nothing is left to do";
  return fmt::format("{}about {} and {}, on {}", runs ? counted(*runs, "run") + ", " : "", describe_flop(flop),
                     describe_time(seconds), describe_machine(machines.front()));
}

Document JobCost::document() const {
  Document document;
  for (const AssumedMachine& machine : machines) document.facts({{"machine", describe_machine(machine)}});
  const auto size = [](Index bytes) { return bytes > 0 ? describe_bytes(bytes) : ""; };
  document.facts({{"corpus", tokens ? counted(*tokens, "token") : ""},
                  {"searches", runs ? counted(*runs, "run") : ""},
                  {"download", size(download_bytes)},
                  {"free disk", size(free_bytes.value_or(0))}});
  Table table{{"stage", "products", "GPU memory", "host memory", "disk", "time"}};
  const auto add_row = [&](const std::string& name, const Cost& cost) {
    table.push_back({name, cost.flop > 0 ? describe_flop(cost.flop) : "", size(cost.device_bytes),
                     size(cost.host_bytes), size(cost.disk_bytes), describe_time(cost.seconds)});
  };
  for (const StageCost& stage : stages) add_row(stage.name, stage);
  if (stages.size() > 1) add_row("in all", *this);
  if (device_bytes == 0) {
    for (auto& row : table) row.erase(row.begin() + 2);
  }
  stages.empty() ? document.text("Nothing is left to do.") : document.table(table);
  for (const std::string& note : notes) document.text(note);
  for (const std::string& warning : warnings) document.warning(warning);
  return document;
}

}  // namespace mechgraph
