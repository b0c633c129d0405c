// jni.h includes this and uses nothing of it. Android's library is built with no SDK to supply it.
