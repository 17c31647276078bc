#pragma once

#include "load/dictionaries/readers.hpp"

namespace mechgraph {

// Which files make a dictionary, and which reader they go to.

/// By its name: whether this file is a whole dictionary, and not a part of a folder that is one.
bool is_one_file_dictionary(const Path& file);
/// The dictionary that a file is or marks: that file, or its folder. By its name.
std::optional<Path> dictionary_marked_by(const Path& file);
/// Whether a local folder has the files that mark a dictionary, or a local file is one.
bool is_dictionary(const Path& place);
/// Whether the cache or the local folder has a file that marks this subfolder as a dictionary. The hub is not asked.
bool is_known_dictionary(const Repository& repository, const Path& subfolder);
/// The folder that a local file of a dictionary stands for. Refuses any other file.
Path folder_of_file(const Path& file);

/// `file` is empty unless the dictionary is one file of the folder. Refuses what is no dictionary.
DictionaryDescription read_dictionary(DictionaryFolder& folder, const std::string& file, const Repository& repository);

}  // namespace mechgraph
