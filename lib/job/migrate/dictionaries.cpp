#include "job/migrate/dictionaries.hpp"

#include <array>
#include <bit>

#include "job/migrate/configs.hpp"
#include "job/migrate/version_1.hpp"

namespace mechgraph {
namespace {

/// The first release subtracted the decoder's bias from the inputs, and scaled them as it did their predictions.
/// `scaling` gets that mean, and then the factor.
void derive_input_scaling(const SafetensorsFile& checkpoint, std::span<float> scaling) {
  std::array<float, 6> counters{};
  read_checkpoint_array(checkpoint, "counters", counters);
  const auto scale = static_cast<float>(std::bit_cast<std::array<double, 3>>(counters)[1]);
  const std::span<float> mean = scaling.first(scaling.size() - 1);
  // The decoder's bias is the last of the parameters.
  checkpoint.read("1", std::as_writable_bytes(mean),
                  checkpoint.info("1").bytes.size() - static_cast<Index>(mean.size_bytes()));
  for (float& value : mean) value /= scale;
  scaling.back() = scale;
}

}  // namespace

void upgrade_training_config(std::vector<Assignment>& values) {
  add_old_values(values, std::array{NewerOption{"train.min-steps", "1"}});
}

Options fingerprinted_training_options(Options options, bool is_transcoder) {
  return without_old_values(std::move(options),
                            std::array{NewerOption{"train.kind", is_transcoder ? "batchtopk" : "topk"}});
}

Json upgraded_training_record(Json record) {
  if (!record.is_object() || record.value("version", Json()) != "0.1.0") return record;
  // The dead latents were counted on the held-out tokens, where rare latents pass for dead ones.
  record["dead_latents"] = nullptr;
  record.emplace("held_out_outliers", 0);
  return record;
}

void read_checkpoint_array(const SafetensorsFile& checkpoint, const std::string& name, std::span<float> values) {
  // The first release had no silences (5), threshold (6) or scaling of the inputs (7).
  if (!checkpoint.tensors().contains("5") && (name == "5" || name == "6" || name == "7")) {
    std::ranges::fill(values, 0.0F);
    if (name == "7") derive_input_scaling(checkpoint, values);
    return;
  }
  checkpoint.require_shape(name, {std::ssize(values)});
  if (checkpoint.info(name).dtype != "F32")
    bad_input("{}: the tensor {} must be of F32", checkpoint.path().string(), name);
  checkpoint.read(name, std::as_writable_bytes(values));
}

bool has_checkpoint_without_config(const Path& folder) {
  namespace fs = std::filesystem;
  const auto entries_of = [](const Path& parent) {
    std::error_code absent;
    return std::vector<Path>(fs::directory_iterator(parent, absent), fs::directory_iterator());
  };
  const auto has_checkpoint = [&](const Path& own) {
    return std::ranges::any_of(entries_of(own), [](const Path& file) {
      return file.filename().string().starts_with("checkpoint-") && file.extension() == ".safetensors";
    });
  };
  return !fs::exists(folder / "config.ini") &&
         (has_checkpoint(folder) || std::ranges::any_of(entries_of(folder), has_checkpoint));
}

}  // namespace mechgraph
