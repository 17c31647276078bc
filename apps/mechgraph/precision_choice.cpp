#include "precision_choice.hpp"

#include "base/progress.hpp"
#include "base/simd.hpp"
#include "engine/compute/accelerator.hpp"
#include "engine/model/rounding_error.hpp"
#include "job/migrate/configs.hpp"
#include "job/migrate/dictionaries.hpp"
#include "load/text/plain_english.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> value_of(const Options& options, std::string_view name) {
  const auto found = std::ranges::find(options, name, &Option::name);
  return found == options.end() || found->values().empty() ? std::nullopt : std::optional(found->values().back());
}

/// The config that a job wrote into this folder, or that one of a study's searches or a sweep's collections did.
std::optional<Config> stored_config(const Path& folder) try {
  if (fs::is_regular_file(folder / "sweep.ini")) return read_config(folder / "sweep.ini");
  std::vector<Path> files{folder / "config.ini"};
  for (const char* part : {"searches", "collections"}) {
    std::error_code absent;
    for (const Path& member : fs::directory_iterator(folder / part, absent)) files.push_back(member / "config.ini");
  }
  for (const Path& file : files) {
    if (!fs::is_regular_file(file)) continue;
    if (Config config = read_config(file); config.is_complete) return config;
  }
  return std::nullopt;
} catch (const std::runtime_error&) {
  // The job itself says what is wrong with its folder.
  return std::nullopt;
}

/// A command's `--precision`, and the options that decide it.
class PrecisionChoice {
 public:
  explicit PrecisionChoice(Command& command) : command_(&command), options_(command.options()) {}

  /// A sweep has no value until one is given.
  bool is_open() const {
    return std::ranges::count(options_, "precision", &Option::name) > 0 &&
           value_of(options_, "precision").value_or("auto") == "auto" && !value_of(options_, "vary.precision");
  }

  /// Empty if the folder has no job yet.
  std::string of_folder() const {
    const std::optional<std::string> out = value_of(options_, "out");
    if (!out) return "";
    const std::optional<Config> config = stored_config(*out);
    if (!config) return has_checkpoint_without_config(*out) ? "fp32" : "";
    const auto line = std::ranges::find(config->values, "precision", &Assignment::name);
    return line == config->values.end() ? "fp32" : line->value;
  }

  ComputeSettings compute() const {
    ComputeSettings settings;
    for (const Option& option : without(settings.options(), {"precision"})) {
      if (const std::optional<std::string> value = value_of(options_, option.name)) option.set(*value);
    }
    // Finished activations need no GPU.
    if (value_of(options_, "activations")) settings.device = "cpu";
    return settings;
  }

  std::vector<UsedModel> models() const try {
    HubSettings hub = HubSettings::from_environment();
    hub.hashes = false;
    return command_->models(hub);
  } catch (const InputError&) {
    // The job refuses it again, in its own order and words.
    return {};
  }

  void take(const std::string& name) const { find_option(options_, "precision", "").set(name); }

 private:
  Command* command_;
  Options options_;
};

Precision fastest_for(bool has_gpu, const std::vector<UsedModel>& models) {
  // Arm multiplies as many floats in one instruction as 16-bit integers.
  if (!has_gpu) return is_x86 ? Precision::int16 : Precision::fp32;
  const auto is_in_bf16 = [](const UsedModel& used) { return used.model.architecture.is_stored_in_bf16; };
  return !models.empty() && std::ranges::all_of(models, is_in_bf16) ? Precision::bf16 : Precision::tf32;
}

/// In the median. It is a few times what the models of docs/measurements.md have.
double tolerated_error(Precision precision) {
  if (precision == Precision::bf16) return 3e-2;
  return precision == Precision::tf32 ? 3e-3 : 1e-3;
}

/// Whether the model's stream stays near that of fp32, on the start of the health check's passage.
bool bears(const UsedModel& used, const Device& device) try {
  const Architecture& model = used.model.architecture;
  const Ragged<TokenId> english = plain_english(Tokenizer(used.model.tokenizer, model.vocabulary));
  std::vector<TokenId> start{model.bos};
  std::ranges::copy_n(english.values.begin(), std::min({english.total(), model.max_positions - 1, Index{47}}),
                      std::back_inserter(start));
  Ragged<TokenId> sequences;
  sequences.push_back(start);
  const RoundingError error = rounding_error(*used.model.checkpoint(), used.blocks, sequences, device);
  const double bar = tolerated_error(device.precision);
  if (error.median <= bar && error.worst <= 10 * bar) return true;
  note(fmt::format(
      "precision: in {} the stream of {} is off by {:.2g} in the median and {:.2g} at worst, so this job takes fp32",
      precision_name(device.precision), used.model.resolved.name, error.median, error.worst));
  return false;
} catch (const InputError&) {
  // The job refuses such weights again.
  return true;
}

}  // namespace

void choose_precision(Command& command, const Job& job) {
  const PrecisionChoice choice(command);
  if (!choice.is_open()) return;
  if (const std::string name = job.comm.from_root([&] { return choice.of_folder(); }); !name.empty()) {
    choice.take(name);
    return;
  }
  ComputeSettings settings = choice.compute();
  settings.precision = Precision::fp32;
  job.use_threads(settings);
  const Device place = job.comm.agreed([&] { return choose_device(settings, job.session->local_rank()); });
  const bool has_gpu = place.traits().is_accelerator;
  std::vector<UsedModel> models;
  settings.precision = job.comm.from_root([&] { return fastest_for(has_gpu, models = choice.models()); });
  if (job.comm.any(has_gpu && !has_bf16(place)) && settings.precision == Precision::bf16)
    settings.precision = Precision::tf32;
  if (job.comm.any(!models.empty())) {
    const Device device = job.use_device(settings);
    const auto bear_it = [&] {
      return std::ranges::all_of(models, [&](const UsedModel& used) { return bears(used, device); });
    };
    if (!job.comm.from_root(bear_it)) settings.precision = Precision::fp32;
  }
  choice.take(precision_name(settings.precision));
}

void assume_precision(Command& command, const Hardware& hardware) {
  const PrecisionChoice choice(command);
  if (!choice.is_open()) return;
  if (const std::string name = choice.of_folder(); !name.empty()) {
    choice.take(name);
    return;
  }
  const bool has_gpu = hardware.machine(choice.compute()).has_gpu();
  choice.take(precision_name(fastest_for(has_gpu, has_gpu ? choice.models() : std::vector<UsedModel>())));
}

}  // namespace mechgraph
