#pragma once

#include "base/typed_json.hpp"
#include "base/version.hpp"
#include "io/formats.hpp"
#include "job/document/document.hpp"

// The results of `steer`, as docs/features.md describes them.

namespace mechgraph {

/// What the unsteered model makes of some new tokens.
struct TextFigures {
  /// Its mean loss on them, in nats.
  double loss = NAN;
  /// The share of their pairs of neighbours that have come before among them.
  double repeats = NAN;
  /// The steered features' mean activation on them, in units of the highest.
  double activation = NAN;
  /// The share of them that are among the ten tokens that a steered feature promotes most.
  double promoted = NAN;
};
MECHGRAPH_JSON(TextFigures, loss, repeats, activation, promoted)

/// A way to continue a prompt.
struct Treatment {
  /// "plain", "steered" or "random".
  std::string kind;
  /// Or the value of --set. 0 for the plain model.
  double strength = 0;

  bool operator==(const Treatment&) const = default;
};
MECHGRAPH_JSON(Treatment, kind, strength)

struct Continuation : Treatment, TextFigures {
  /// Its prompt's row.
  Index prompt = 0, sample = 0;
  /// The new tokens alone.
  std::vector<TokenId> ids;
  std::string text;
};
MECHGRAPH_JSON_AFTER(Continuation,
                     (to_json(json, static_cast<const Treatment&>(value)),
                      json.update(Json(static_cast<const TextFigures&>(value)))),
                     (from_json(json, static_cast<Treatment&>(value)),
                      from_json(json, static_cast<TextFigures&>(value))),
                     prompt, sample, ids, text)

/// The means over all continuations of one treatment.
struct TreatmentFigures : Treatment {
  TextFigures mean;
  /// Whether the loss and the repeats are near those of the plain model.
  bool is_fluent = true;
};
MECHGRAPH_JSON_DERIVED(TreatmentFigures, Treatment, mean, is_fluent)

/// A feature or a family that was asked for.
struct SteeredThing {
  /// The run's name within its set.
  std::optional<std::string> member;
  std::string kind;
  Index number = 0;
  Nullable<std::string> name;
  std::vector<Index> features;
};
MECHGRAPH_JSON(SteeredThing, member, kind, number, name, features)

struct SteeredPrompt {
  Index row = 0;
  std::string text;
  /// As the model reads them, with BOS.
  std::vector<TokenId> ids;
};
MECHGRAPH_JSON(SteeredPrompt, row, text, ids)

struct SteeringResult {
  std::string format = steering_format;
  Index version = format_version;
  std::vector<SteeredThing> steered;
  /// Whether the features were set, and not added to.
  bool clamps = false;
  std::vector<SteeredPrompt> prompts;
  Index empty_rows = 0;
  /// Empty without controls.
  std::vector<TreatmentFigures> figures;
  /// Where several strengths were tried: the strongest that is fluent, with all weaker ones. Else null.
  Nullable<double> chosen_strength;
  std::vector<Continuation> continuations;

  /// Fills in `figures` from the continuations, and with `chooses` the chosen strength.
  void add_figures(bool chooses);
};
MECHGRAPH_JSON(SteeringResult, format, version, steered, clamps, prompts, empty_rows, figures, chosen_strength,
               continuations)

/// `has_tried` says that only the chosen strength's texts are to be shown.
Document steering_document(const SteeringResult& result, bool has_tried);
/// The text of continuations.csv.
std::string continuation_table(const SteeringResult& result);

}  // namespace mechgraph
