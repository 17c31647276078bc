#include "report/features/explanations.hpp"

#include <set>

#include "base/files.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "features/results/given_names.hpp"
#include "io/json_parser.hpp"
#include "io/lines.hpp"
#include "storage/hdf5_reader.hpp"

namespace mechgraph {
namespace {

/// A line of an export has an embedding too.
constexpr Index max_export_line_bytes = Index{1} << 24;
constexpr const char* explanations_format = "mechgraph.explanations";

std::vector<Path> export_files(const std::vector<Path>& paths) {
  std::vector<Path> files;
  for (const Path& path : paths) {
    if (!std::filesystem::is_directory(path)) {
      files.push_back(path);
      continue;
    }
    const Path folder = std::filesystem::is_directory(path / "explanations") ? path / "explanations" : path;
    const std::size_t before = files.size();
    for (const char* extension : {".gz", ".jsonl"})
      std::ranges::copy(list_files(folder, extension), std::back_inserter(files));
    if (files.size() == before) bad_input("{} has no .jsonl or .jsonl.gz file", folder.string());
  }
  return files;
}

/// Sets `id` if it is empty.
Json read_export(const std::vector<Path>& paths, Index d_sae, std::string& id) {
  std::set<std::pair<Index, std::string>> explanations;
  const auto add = [&](const Line& line) {
    const Json json = parse_json(line.text, line.where());
    const JsonFields fields(json, line.where());
    const Json& index = fields.at("index");
    const Index feature = parse_integer(index.is_string() ? index.get<std::string>() : index.dump()).value_or(-1);
    if (feature < 0 || feature >= d_sae)
      fields.wrong_value("index", fmt::format("the dictionary's features go from 0 to {}", d_sae - 1));
    if (fields.has("modelId") && fields.has("layer")) {
      const std::string own = fields.get<std::string>("modelId") + "/" + fields.get<std::string>("layer");
      if (id.empty()) id = own;
      if (own != id) bad_input("{}: this explains a feature of {}, and the dictionary is {}", line.where(), own, id);
    }
    // An explanation may be null, but a line without the key is of some other export.
    if (!json.contains("description")) bad_input("{} has no \"description\", so it is no explanation", line.where());
    const std::string text(trim(fields.get<std::string>("description", "")));
    if (!text.empty()) explanations.emplace(feature, text);
  };
  for (const Path& file : export_files(paths)) read_lines(file, max_export_line_bytes, add);
  if (explanations.empty()) bad_input("--explanations {} holds no explanation", paths.front().string());
  return explanations;
}

}  // namespace

Options NeuronpediaSettings::options() {
  Option source = text_option("neuronpedia", id, "the dictionary's id there, such as gpt2-small/6-res-jb");
  source.set = [this](const std::string& value) {
    const std::size_t host = value.find("neuronpedia.org/");
    const std::string path = host == std::string::npos ? value : value.substr(value.find('/', host) + 1);
    const std::vector<std::string_view> parts = split(trim(path), '/');
    if (parts.size() < 2 || parts[0].empty() || parts[1].empty() || (parts.size() > 2 && host == std::string::npos))
      bad_input("it must be a model and a source, such as gpt2-small/6-res-jb");
    id = fmt::format("{}/{}", parts[0], parts[1]);
  };
  return {source, paths_option("explanations", explanations, "a file or folder of Neuronpedia's export of them")};
}

Json find_explanations(const RunFolder& folder, const JsonFields& summary, const NeuronpediaSettings& given) {
  const JsonFields dictionary = summary.object("inputs").object("dictionary");
  const Json identity = dictionary_identity(summary);
  auto id = dictionary.get<std::string>("neuronpedia", "");
  Json explanations = Json::array();
  if (std::filesystem::exists(folder.explanations())) {
    const Json json = read_json(folder.explanations());
    const JsonFields stored(json, folder.explanations().string());
    stored.integer("version", 1, format_version);
    if (stored.at("dictionary") != identity) {
      if (!given.is_given()) warn(fmt::format("{} is of another dictionary, and is not shown", stored.where()));
    } else if (given.explanations.empty() || stored.at("explanations").empty()) {
      id = stored.get<std::string>("id");
      explanations = stored.at("explanations");
    }
  }
  if (!given.id.empty()) id = given.id;
  if (!given.explanations.empty()) explanations = read_export(given.explanations, summary.get<Index>("d_sae"), id);
  return {{"format", explanations_format},
          {"version", format_version},
          {"dictionary", identity},
          {"id", id},
          {"explanations", explanations}};
}

}  // namespace mechgraph
