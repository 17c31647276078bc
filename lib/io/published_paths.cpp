#include "io/published_paths.hpp"

#include <algorithm>

#include "io/ini.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

/// The length of the folders of the path that starts the text. A folder's name may have spaces, so the path runs up
/// to what starts the next clause or path.
std::size_t folders_length(std::string_view text) {
  for (const char* end : {", ", "; ", ": ", ". ", " /", "\n", "\""}) text = text.substr(0, text.find(end));
  return text.rfind('/', text.size() < 2 ? 0 : text.size() - 2) + 1;
}

}  // namespace

std::string relative_name(const std::string& name, const Path& folder) {
  if (!name.starts_with('/')) return name;
  const Path path = fs::weakly_canonical(name);
  const Path base = fs::weakly_canonical(fs::absolute(folder / "."));
  const bool share_a_folder = std::distance(path.begin(), std::ranges::mismatch(path, base).in1) > 1;
  const std::string relative = share_a_folder ? path.lexically_relative(base) : path.filename();
  return relative == ".." || relative.starts_with("../") ? relative : "./" + relative;
}

std::string located_name(const std::string& name, const Path& folder, std::string_view option) {
  if (name != ".." && !name.starts_with("./") && !name.starts_with("../")) return name;
  const Path path = fs::weakly_canonical(fs::absolute(folder / name));
  if (fs::exists(path) || !fs::exists(folder / "config.ini")) return path;
  for (const Assignment& given : read_ini(folder / "config.ini")) {
    if (given.name == option && Path(given.value).filename() == path.filename()) return given.value;
  }
  return path;
}

std::string without_folders(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool starts_word = at == 0 || std::string_view(" \n(\"").find(text[at - 1]) != std::string_view::npos;
    if (starts_word && text[at] == '/' && at + 1 < text.size() && text[at + 1] != ' ')
      at += folders_length(text.substr(at));
    if (at < text.size()) result += text[at];
  }
  return result;
}

Json with_relative_names(Json value, const Path& folder) {
  if (value.is_string()) return relative_name(value, folder);
  if (!value.is_structured()) return value;
  for (Json& member : value) member = with_relative_names(std::move(member), folder);
  return value;
}

}  // namespace mechgraph
