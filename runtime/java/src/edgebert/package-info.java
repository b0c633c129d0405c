/**
 * Runs a .ebert model file on Android and the desktop. Start from {@link edgebert.Model}.
 * Offsets count UTF-16 units, as {@link java.lang.String#substring(int, int)} does.
 */
package edgebert;
