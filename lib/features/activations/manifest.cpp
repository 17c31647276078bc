#include "features/activations/manifest.hpp"

#include <numeric>

#include "base/files.hpp"
#include "features/activations/part.hpp"
#include "io/hash.hpp"
#include "job/migrate/results.hpp"

namespace mechgraph {
namespace {

constexpr Index max_count = Index{1} << 52;

}  // namespace

Json PartInfo::to_json() const {
  Json json{{"file", file},         {"first_position", first_position}, {"tokens", tokens}, {"documents", documents},
            {"nonzeros", nonzeros}, {"checksum", checksum_text()}};
  if (masked > 0) json["masked"] = masked;
  return json;
}

PartInfo PartInfo::from_json(const JsonFields& fields) {
  if (!stays_inside(fields.get<std::string>("file"))) fields.wrong_value("file", "it lies outside the folder");
  return {fields.get<std::string>("file"),
          fields.integer("first_position", 0, max_count),
          fields.integer("tokens", 0, max_count),
          fields.integer("documents", 0, max_count),
          fields.integer("nonzeros", 0, max_count),
          std::strtoull(fields.get<std::string>("checksum").c_str(), nullptr, 16),
          fields.has("masked") ? fields.integer("masked", 0, max_count) : 0};
}

std::string activations_fingerprint(Index d_sae, const PartInfo& total, const std::vector<std::string>& vocabulary) {
  return sha256(Json{d_sae, total.to_json(), vocabulary}.dump());
}

PartInfo Manifest::total() const {
  PartInfo sum;
  for (const PartInfo& part : parts) {
    sum.tokens += part.tokens;
    sum.documents += part.documents;
    sum.nonzeros += part.nonzeros;
    sum.checksum += part.checksum;
    sum.masked += part.masked;
  }
  return sum;
}

bool Manifest::is_doubtful() const {
  return health ? !health->passed : explained_variance.value_or(1) < least_explained_variance;
}

Json Manifest::to_json() const {
  Json json{{"format", part_format},        {"version", format_version}, {"fingerprint", fingerprint}, {"d_sae", d_sae},
            {"token_counts", token_counts}, {"inputs", inputs},          {"parts", Json::array()}};
  json["explained_variance"] = explained_variance ? Json(*explained_variance) : Json();
  if (outliers > 0) json["outliers"] = outliers;
  if (health) json["health"] = *health;
  for (const PartInfo& part : parts) json["parts"].push_back(part.to_json());
  return json;
}

Manifest Manifest::from_json(const JsonFields& fields) {
  if (fields.integer("version", 1, max_count) > format_version) {
    fields.wrong_value("version",
                       fmt::format("this mechgraph reads up to version {}. Use a newer one", format_version));
  }
  Manifest manifest{.fingerprint = fields.get<std::string>("fingerprint"),
                    .d_sae = fields.integer("d_sae", 1, max_features),
                    .token_counts = fields.get<std::vector<Index>>("token_counts"),
                    .inputs = parse_result<RunInputs>(fields.object("inputs").json(), fields.where()),
                    .outliers = fields.get<Index>("outliers", 0)};
  if (fields.object("health").has("passed"))
    manifest.health = parse_result<Health>(fields.at("health"), fields.where());
  if (fields.has("explained_variance")) manifest.explained_variance = fields.get<double>("explained_variance");
  for (const Json& part : fields.at("parts")) manifest.parts.push_back(PartInfo::from_json({part, fields.where()}));
  // Summed in fp64, which is exact for true counts, and which damaged counts cannot overflow.
  const double counted = std::accumulate(manifest.token_counts.begin(), manifest.token_counts.end(), 0.0,
                                         [](double sum, double count) { return sum + std::abs(count); });
  if (!manifest.fingerprint.empty() && counted != manifest.total().tokens) {
    bad_input("{} is damaged: its token counts do not add up to its parts", fields.where());
  }
  return manifest;
}

}  // namespace mechgraph
